"""What a vehicle is and what its channels measure, whatever the format in which it was logged."""

"""What every stage needs: type names, wording, optional imports and safe writing."""

"""Files from test benches and data acquisition: MATLAB, WAV, and NI's TDMS and LVM."""

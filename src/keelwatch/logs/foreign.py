"""Formats that Keelwatch knows when it sees them, and does not read."""

_UNPACK = "Unpack it, and give the logs in it."
FOREIGN = (
    (rb"PK\x03\x04", "a ZIP archive", f"{_UNPACK} If it is a workbook, name it .xlsx."),
    (rb".{257}ustar", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7-Zip or RAR archive", _UNPACK),
    (rb"BZh\d1AY&SY", "compressed with bzip2", "Unpack it with bunzip2."),
    (rb"\xfd7zXZ\0", "compressed with xz", "Unpack it with unxz."),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", "Unpack it with unzstd."),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", "Unpack it with unlz4."),
    (rb"SQLite format 3\0", "an SQLite database", "Export a table with `sqlite3 -header -csv`. Name a ROS 2 bag .db3."),
    (rb"ARROW1\0|FEA1", "an Arrow (Feather) file", "Read it with polars.read_ipc, and save it as Parquet."),
    (rb"\x93NUMPY", "a NumPy array", "Save it as CSV with numpy.savetxt, with a header of names."),
    (
        rb"\x80[\x04\x05]\x95",
        "a Python pickle, which can run code when it is opened",
        "Save its table as Parquet or CSV.",
    ),
    (rb"\x0e\x03\x13\x01", "an HDF4 file", "Convert it to NetCDF with h4tonccf."),
    (rb"MDF {5}|UnFinMF ", "an ASAM MDF file", "Export it to Parquet or CSV with asammdf."),
    (rb"LOGG\x90\0", "a Vector BLF log of CAN frames", "Decode it to CSV with python-can and cantools."),
    (rb"\xed\xa1\xda\x01", "an LCM log", "Convert it to .mat with bot-log2mat and your LCM types."),
    (rb"\x54\xfe.{20,}\x54\xfe", "an LSTS IMC log (.lsf)", "Export it to CSV or .mat with Neptus MRA."),
    (rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n\W\0", "a packet capture", "Export its fields to CSV with tshark."),
    (rb"\x7f\x7f..\0[\x01-\x20]", "a Teledyne RDI ADCP or DVL file (PD0)", "Convert it to NetCDF with MHKiT's DOLfYN."),
    (
        rb"\xa5(?:\x0a[\x15-\x1f\xa0]|\x05\x18\0)",
        "a Nortek ADCP or DVL file",
        "Convert it to NetCDF with MHKiT's DOLfYN.",
    ),
    (rb"\xb5\x62[\x01\x02\x05\x06\x0a\x0d\x10]", "a u-blox UBX log", "Convert it to NMEA with gpsbabel or u-center."),
    (rb"\x7b\x01[\w ]{4}.*\0{8}", "an XTF sonar file", "Export its attitude and navigation to CSV with pyxtf."),
    (rb"\x01\x16[\x08-\x10].\x50\0", "an EdgeTech JSF sonar file", "Export its attitude to CSV with MB-System."),
    (
        rb".{4}#(?:IIP|IOP|MRZ|SPO|SKM|SVP)",
        "a Kongsberg KMALL sonar file",
        "Export its attitude to CSV with MB-System.",
    ),
    (
        rb"\0\0\0.{1,2}P\0?i\0?n\0?g\0?V",
        "a Ping Viewer sonar log",
        "Export it to CSV with Ping Viewer's decode_sensor_binary_log.py.",
    ),
    (rb"s: +[TF] +\d+ +-?\d+ +[1248] ", "a Slocum sensor list (a cache file)", "Give the .dbd or .sbd file beside it."),
    (rb".{0,8}the8x3_filename: ", "a Slocum glider's text log (.mlg)", "Give the .dbd or .sbd file of the same name."),
    (
        rb"%?version: [\d.]+\s+%?glider: ",
        "a Seaglider's raw .eng or .log file",
        "Give the dive's .nc file, which the basestation makes.",
    ),
    (rb"\[Script Info\]", "a video's subtitles", "Give the telemetry log or the CSV of the same dive."),
    (rb"(?:<\?xml[^>]*>\s*)?<gpx\b", "a GPX track", "Convert it to CSV with `gpsbabel -t -i gpx -o unicsv`."),
    (
        rb"\(\d+[.]\d+\) \w+ [\dA-F]{3,8}#|[\d:.]{12} [RT] [\dA-F]{8} "
        rb"|[-\d]{10}[-T][\d:.]+Z?,\d,\d{5,6},\d+,\d+,\d+,[\da-f]{2},",
        "a raw NMEA 2000 or CAN log",
        "Decode it with canboat's analyzer, and save the fields as CSV.",
    ),
    (
        rb"\x89PNG|\xff\xd8\xff|%PDF-|.{4}ftyp|\x1a\x45\xdf\xa3",
        "a picture, a video or a PDF",
        "Give the vehicle's log.",
    ),
)
"""Formats that are not read: a signature, a name, and the way to a format that is."""

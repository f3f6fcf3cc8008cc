"""Keelwatch as a BlueOS extension. With no set-up, it watches the vehicle's link and keeps its logbook."""

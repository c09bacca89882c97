"""Films, sounds and pictures. All but `spectra` and `endings` import PyAV, which is an extra."""

"""Audio effects and measures. Arrays in, arrays out."""

"""The spiked matrix-tensor model at finite N."""

"""The routine around a calibration: choosing samples, lab values, monitoring and transfer."""

"""The bootstrap, without ever copying or sorting a resample: a replicate is a count for each row or group."""

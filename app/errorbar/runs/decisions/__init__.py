"""What comparisons, gates and thresholds share: they decide something about other runs."""

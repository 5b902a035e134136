"""The task ledger, and the processes that work it off."""

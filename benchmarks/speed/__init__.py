"""Speed beside a peer in the same run. Each module here defines `measure(bench)`."""

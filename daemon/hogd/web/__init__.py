"""The read-only web page, /metrics and /healthz."""

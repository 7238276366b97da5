"""The web page, the control API, /metrics and /healthz."""

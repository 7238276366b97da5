"""The daemon: streams, their scheduling on the devices, and its life under systemd."""

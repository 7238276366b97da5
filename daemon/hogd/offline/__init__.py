"""Work on recordings and labelled sets, with no daemon: detect, batch and eval."""

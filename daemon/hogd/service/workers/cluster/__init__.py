"""Workers on the nodes of a Ray cluster. Importing any module but `connection` imports Ray."""

"""HTTP through aiohttp, for what FFmpeg's own client cannot: digest logins, TLS in HLS, sloppy cameras."""

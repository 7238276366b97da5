"""Messages, retained states and Home Assistant discovery on an MQTT broker."""

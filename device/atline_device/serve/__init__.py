"""`atline-device serve`: the panel, Modbus and MQTT, in a process that cannot stall measuring."""

"""Serves graphite-web on loopback, from Whisper files.

Usage: serve_graphite.py PORT DIRECTORY [NAME:SECONDS:VALUE ...]
"""
import os
import sys
import types
from wsgiref.simple_server import make_server

port, directory, *points = sys.argv[1:]

settings = types.ModuleType("test_settings")
settings.__dict__.update(
    SECRET_KEY="test", TIME_ZONE="UTC", CARBONLINK_HOSTS=[], TAGDB="", LOG_ROTATION=False,
    STORAGE_DIR=directory, WHISPER_DIR=directory, LOG_DIR=directory, CONF_DIR=directory,
)
sys.modules["test_settings"] = settings
sys.modules["cairocffi"] = types.ModuleType("cairocffi")  # Only pictures need it.
os.environ["GRAPHITE_SETTINGS_MODULE"] = "test_settings"

import whisper
from graphite.wsgi import application

for point in points:
    name, seconds, value = point.split(":")
    path = os.path.join(directory, *name.split(".")) + ".wsp"
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        whisper.create(path, [(60, 1440)])
    whisper.update(path, float(value), int(seconds))

make_server("127.0.0.1", int(port), application).serve_forever()

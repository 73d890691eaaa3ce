"""The background process: it records, supervises the model workers, and answers on a local API."""

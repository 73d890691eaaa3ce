"""Pictures as layouts of cells on shared sheets, so that a pixel is stored once however long it shows."""

"""Settings, errors, folders and workers. Any package may import these, and they import no other."""

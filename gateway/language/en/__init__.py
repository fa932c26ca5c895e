"""English: the grammar of the commands, and every sentence of the gateway's own."""

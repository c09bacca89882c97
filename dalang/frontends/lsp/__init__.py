"""`da lsp`, the language server. It reads scripts, and never runs one."""

"""Every option, declared once, with its rules and its file dialects."""

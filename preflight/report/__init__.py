"""Output formats. Each is a module with `render(report) -> str`."""

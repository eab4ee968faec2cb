"""Tools from another program, over the Model Context Protocol. Import from `tools.mcp`."""

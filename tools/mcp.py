"""Tools from an MCP server; see docs/mcp.md. The code is an extra, and this is its public path."""

from support_extras.mcp.client import McpServer

__all__ = ["McpServer"]

"""Plays an episode through the official client of the Model Context Protocol."""

import asyncio
import sys

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def play(url: str) -> None:
    async with streamable_http_client(url) as (reader, writer, _), ClientSession(reader, writer) as session:
        await session.initialize()
        tools = {tool.name: tool.inputSchema["required"] for tool in (await session.list_tools()).tools}
        assert tools["edit_line"] == ["episode_id", "line_number", "new_content"], tools
        started = await session.call_tool("reset", {"task_name": "task_easy_syntax"})
        episode = {"episode_id": started.structuredContent["episode_id"]}
        assert (await session.call_tool("edit_line", episode | {"line_number": 99, "new_content": ""})).isError
        await session.call_tool("edit_line", episode | {"line_number": 13, "new_content": "assign sum = x1 ^ cin;"})
        print("mcp", (await session.call_tool("submit", episode)).structuredContent["reward"])
        assert (await session.call_tool("submit", episode)).isError


asyncio.run(play(sys.argv[1]))

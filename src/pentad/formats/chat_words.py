"""What providers and frameworks call a message's roles and parts, in files and in traces alike."""

ROLES = {
    **dict.fromkeys(("user", "human", "HumanMessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "AIMessage", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("system", "developer", "SystemMessage"), "system"),
    **dict.fromkeys(("tool", "ToolMessage"), "tool"),
}
THINKING = frozenset({"reasoning", "thinking", "redacted_thinking", "reasoning_content"})
CALLS = frozenset({"tool_call", "tool_use", "tool-call", "function_call"})
PROVIDERS_CALLS = frozenset({"server_tool_use", "mcp_tool_use"})  # each with its result beside it
RESULTS = frozenset({"tool_call_response", "tool_result", "tool-result", "function_call_output"})
CALL_IDS = ("call_id", "toolCallId", "toolUseId", "tool_use_id", "id")
TOOL_NAMES = ("name", "toolName", "tool_name")
ARGUMENTS = ("arguments", "args", "input")

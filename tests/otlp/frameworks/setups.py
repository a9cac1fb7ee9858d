"""Each framework in an environment of its own, and the ways of tracing it.

`python -m tests.otlp.frameworks.setups` installs those that the tests run live.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.harness import ROOT

APPS = Path(__file__).parent / "apps"
RECORDINGS = Path(__file__).parent / "recordings"
_OPENTELEMETRY = ["opentelemetry-sdk", "opentelemetry-exporter-otlp"]
REQUIREMENTS = {
    "langgraph": [
        "langgraph==1.3.6",
        "langchain==1.7.1",
        "langchain-openai==1.8.11",
        "openinference-instrumentation-langchain==0.1.90",
        "opentelemetry-instrumentation-langchain==0.62.4",
        "langsmith==0.18.5",
        "langfuse==5.4.0",
    ],
    "openai-agents": [
        "openai-agents==0.30.0",
        "openinference-instrumentation-openai-agents==2.6.0",
        "opentelemetry-instrumentation-openai-agents==0.62.4",
    ],
    "openai-agents-otel": [
        "openai-agents==0.30.0",
        "opentelemetry-instrumentation-openai-agents-v2==0.1.0",
    ],
    "llamaindex-traceloop": ["llama-index==0.14.26", "traceloop-sdk==0.62.4"],
    "pydantic-ai": ["pydantic-ai-slim[openai]==2.85.0"],
    "llamaindex": [
        "llama-index-core==0.14.26",
        "llama-index-llms-openai==0.9.1",
        "openinference-instrumentation-llama-index==4.6.1",
    ],
    "crewai": [
        "crewai==1.15.44",
        "openinference-instrumentation-crewai==1.1.21",
        "openinference-instrumentation-openai==0.1.81",
    ],
    "adk": [
        "google-adk==2.17.1",
        "litellm==1.115.1",
        "openinference-instrumentation-google-adk==1.1.2",
    ],
    "strands": ["strands-agents[openai]==1.72.0"],
    "openai": [
        "openai==3.77.0",
        "httpx",
        "opentelemetry-util-genai==0.4b0",
        "opentelemetry-instrumentation-openai-v2==2.4b0",
    ],
    "smolagents": [
        "smolagents[openai]==1.26.0",
        "openinference-instrumentation-smolagents==0.1.43",
    ],
    "agno": ["agno==3.1.10", "openai==3.77.0", "openinference-instrumentation-agno==1.0.15"],
    "agno-traceloop": ["agno==3.3.7", "openai==3.77.0", "traceloop-sdk==0.62.4"],
    "haystack": ["haystack-ai==3.4.1", "openinference-instrumentation-haystack==0.1.46"],
    "dspy": ["dspy==3.5.1", "openinference-instrumentation-dspy==0.1.48"],
    "anthropic": ["anthropic==2.25.0", "openinference-instrumentation-anthropic==3.1.0"],
    "ag2": ["ag2[openai,tracing]==1.2.1"],
    "openlit": ["openlit==1.45.0", "openai==2.54.0"],
    "beeai": ["beeai-framework==0.1.85", "openinference-instrumentation-beeai==0.1.30"],
    "logfire": ["logfire==6.3.0", "openai==3.77.0"],
    "instructor": [
        "instructor==1.18.0",
        "openinference-instrumentation-instructor==0.1.29",
        "openinference-instrumentation-openai==0.1.81",
    ],
    "mastra": [
        "@mastra/core@0.24.9",
        "@ai-sdk/openai@2.0.140",
        "@mastra/otel-exporter@0.3.3",
        "@opentelemetry/exporter-trace-otlp-proto@0.223.3",
        "zod@3.25.76",
    ],
    "traceloop": ["traceloop-sdk==0.62.4", "anthropic==2.25.0", "httpx"],
    "langchain-js": [
        "langchain@1.6.7",
        "@arizeai/openinference-instrumentation-langchain@4.2.1",
        "@langchain/core@1.5.1",
        "@langchain/openai@1.5.8",
        "@opentelemetry/api@1.10.0",
        "@opentelemetry/sdk-node@0.223.3",
        "zod@4.6.7",
    ],
    "ag2-classic": ["ag2[openai,tracing]==0.14.0"],
    "mlflow": ["mlflow==3.19.0", "openai==3.77.0"],
    "mistral": ["mistralai==3.14.0", "openinference-instrumentation-mistralai==2.2.2"],
    "langtrace": [
        "langtrace-python-sdk==3.8.21",
        "openai==3.77.0",
        "importlib-metadata",
        "setuptools<80",
    ],
    "gemini": ["google-genai==3.12.0", "openinference-instrumentation-google-genai==1.4.14"],
    "ollama": ["ollama==0.6.5", "opentelemetry-instrumentation-ollama==0.62.4"],
    "semantic-kernel": ["semantic-kernel==1.45.0", "opentelemetry-instrumentation-logging"],
    "agentscope": ["agentscope==2.0.11"],
    "genkit": [
        "genkit@1.42.0",
        "@genkit-ai/compat-oai@1.42.0",
        "@opentelemetry/exporter-trace-otlp-proto@0.52.1",
    ],
    "langchain-otel": [
        "opentelemetry-instrumentation-genai-langchain==1.3b0",
        "langchain==1.7.1",
        "langchain-openai==1.8.11",
    ],
    "laminar": ["lmnr==0.8.2", "camel-ai==0.2.90", "mcp==1.30.0"],
    "voltagent": [
        "@voltagent/core@2.10.0",
        "@voltagent/logger@2.0.2",
        "@ai-sdk/openai@3.0.141",
        "@opentelemetry/exporter-trace-otlp-proto@0.223.3",
        "ai@6.0.347",
        "zod@4.6.7",
    ],
    "mcp-agent": ["mcp-agent[openai]==0.2.6", "mcp==1.30.0"],
    "langfuse-js": [
        *(f"@langfuse/{name}@5.11.1" for name in ("openai", "otel", "tracing")),
        "@opentelemetry/sdk-node@0.223.3",
        "openai@6.49.0",
    ],
    "bedrock": [
        "boto3==1.45.11",
        "openinference-instrumentation-bedrock==0.1.61",
        "opentelemetry-instrumentation-botocore==0.66b2",
    ],
    "gemini-otel": ["google-genai==2.34.0", "opentelemetry-instrumentation-google-genai==1.3b0"],
    "litellm": ["litellm==1.115.1", "openinference-instrumentation-litellm==0.1.51"],
    "openai-agents-js": [
        "@openai/agents@0.20.0",
        "@arizeai/openinference-instrumentation-openai-agents@0.2.15",
        "@opentelemetry/sdk-node@0.223.3",
        "zod@4.6.7",
    ],
    "vercel": [
        "ai@7.0.185",
        "@ai-sdk/openai@3.0.141",
        "@ai-sdk/otel@1.0.185",
        "@opentelemetry/sdk-node@0.223.3",
        "zod@4.6.7",
    ],
}
_OF_NODE = ("vercel", "mastra", "langchain-js", "genkit", "voltagent", "langfuse-js")
_OF_NODE += ("openai-agents-js",)
LIVE = ("langgraph", "pydantic-ai")


class Setup(NamedTuple):
    environment: str
    command: str
    variables: dict[str, str] | None = None


_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_LATEST = {"OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental"}
_LANGSMITH = {"LANGSMITH_TRACING": "true", "LANGSMITH_TRACING_MODE": "otel"}
_SENSITIVE = {"SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE": "true"}
SETUPS = {
    "langgraph-openinference": Setup("langgraph", "with_langgraph.py openinference"),
    "langgraph-openllmetry": Setup("langgraph", "with_langgraph.py openllmetry"),
    "langgraph-langsmith": Setup("langgraph", "with_langgraph.py langsmith", _LANGSMITH),
    "langgraph-langfuse": Setup("langgraph", "with_langgraph.py langfuse"),
    "langfuse": Setup("langgraph", "with_langfuse.py"),
    "openai-agents-openinference": Setup("openai-agents", "with_openai_agents.py openinference"),
    "openai-agents-openllmetry": Setup("openai-agents", "with_openai_agents.py openllmetry"),
    "openai-agents-otel": Setup("openai-agents-otel", "with_openai_agents_otel.py responses"),
    "openai-agents-otel-chat": Setup(
        "openai-agents-otel", "with_openai_agents_otel.py chat_completions"
    ),
    "llamaindex-traceloop": Setup("llamaindex-traceloop", "with_llamaindex_traceloop.py"),
    "pydantic-ai": Setup("pydantic-ai", "with_pydantic_ai.py"),
    "llamaindex": Setup("llamaindex", "with_llamaindex.py"),
    "crewai": Setup("crewai", "with_crewai.py"),
    "google-adk": Setup("adk", "with_google_adk.py own", {_CAPTURE: "SPAN_ONLY"}),
    "google-adk-logs": Setup("adk", "with_google_adk.py own", {_CAPTURE: "true"}),
    "google-adk-no-content": Setup("adk", "with_google_adk.py own"),
    "google-adk-openinference": Setup("adk", "with_google_adk.py openinference"),
    "strands": Setup("strands", "with_strands.py"),
    "strands-latest": Setup("strands", "with_strands.py", _LATEST),
    "vercel-ai": Setup("vercel", "with_vercel_ai.mjs current"),
    "vercel-ai-legacy": Setup("vercel", "with_vercel_ai.mjs legacy"),
    "openai": Setup("openai", "with_openai.py", {_CAPTURE: "true"}),
    "openai-latest": Setup("openai", "with_openai.py", _LATEST | {_CAPTURE: "event_only"}),
    "smolagents": Setup("smolagents", "with_smolagents.py"),
    "agno": Setup("agno", "with_agno.py"),
    "agno-traceloop": Setup("agno-traceloop", "with_agno_traceloop.py"),
    "haystack": Setup("haystack", "with_haystack.py"),
    "dspy": Setup("dspy", "with_dspy.py"),
    "ag2": Setup("ag2", "with_ag2.py"),
    "openlit": Setup("openlit", "with_openlit.py"),
    "beeai": Setup("beeai", "with_beeai.py"),
    "logfire": Setup("logfire", "with_logfire.py"),
    "instructor": Setup("instructor", "with_instructor.py"),
    "mastra": Setup("mastra", "with_mastra.mjs"),
    "traceloop": Setup("traceloop", "with_traceloop.py"),
    "langchain-js": Setup("langchain-js", "with_langchain_js.mjs"),
    "ag2-classic": Setup("ag2-classic", "with_ag2_classic.py"),
    "mlflow": Setup("mlflow", "with_mlflow.py"),
    "mistral": Setup("mistral", "with_mistral.py"),
    "langtrace": Setup("langtrace", "with_langtrace.py"),
    "gemini": Setup("gemini", "with_gemini.py"),
    "ollama": Setup("ollama", "with_ollama.py"),
    "anthropic": Setup("anthropic", "with_anthropic.py"),
    "semantic-kernel": Setup("semantic-kernel", "with_semantic_kernel.py", _SENSITIVE),
    "agentscope": Setup("agentscope", "with_agentscope.py"),
    "genkit": Setup("genkit", "with_genkit.mjs"),
    "langchain-otel": Setup("langchain-otel", "with_langchain_otel.py", {_CAPTURE: "SPAN_ONLY"}),
    "laminar": Setup("laminar", "with_laminar.py"),
    "mcp-agent": Setup("mcp-agent", "with_mcp_agent.py"),
    "langfuse-js": Setup("langfuse-js", "with_langfuse_js.mjs"),
    "bedrock": Setup("bedrock", "with_bedrock.py openinference"),
    "bedrock-otel": Setup("bedrock", "with_bedrock.py botocore", {_CAPTURE: "true"}),
    "gemini-otel": Setup("gemini-otel", "with_gemini_otel.py", {_CAPTURE: "SPAN_ONLY"}),
    "litellm": Setup("litellm", "with_litellm.py"),
    "openai-agents-js": Setup("openai-agents-js", "with_openai_agents.mjs"),
    # Outside production it fetches a list of models.
    "voltagent": Setup("voltagent", "with_voltagent.mjs", {"NODE_ENV": "production"}),
}
_NO_TELEMETRY = {
    "AGNO_TELEMETRY": "false",
    "HAYSTACK_TELEMETRY_ENABLED": "false",
    "HF_HUB_OFFLINE": "1",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "TRACELOOP_TELEMETRY": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "MASTRA_TELEMETRY_DISABLED": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "AZURE_TELEMETRY_DISABLED": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "OTEL_METRICS_EXPORTER": "none",
}


def folder_of(environment):
    return ROOT / ".venv-frameworks" / environment


def is_installed(environment):
    note = folder_of(environment) / "installed.json"
    return note.exists() and json.loads(note.read_text()) == REQUIREMENTS[environment]


def install(environment):
    if is_installed(environment):
        return
    folder, wanted = folder_of(environment), REQUIREMENTS[environment]
    folder.mkdir(parents=True, exist_ok=True)
    if environment in _OF_NODE:
        quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run(["npm", "install", "--prefix", folder, *quietly, *wanted], check=True)
    else:
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        packages = [*_OPENTELEMETRY, *wanted]
        subprocess.run([*uv, "pip", "install", "--python", folder, *packages], check=True)
    (folder / "installed.json").write_text(json.dumps(wanted))


def run_app(name, model_url, collector_url, key="none", **variables):
    """It inherits no variable, so it knows no key and no address but these."""
    environment, command, own = SETUPS[name]
    script, *arguments = command.split()
    folder = folder_of(environment)
    program = [folder / "bin" / "python", APPS / script]
    if script.endswith(".mjs"):  # Node looks for packages beside the script
        program = ["node", shutil.copy(APPS / script, folder)]
    addresses = {
        "OPENAI_API_KEY": "none",
        "OPENAI_BASE_URL": f"{model_url}/v1",
        "OPENAI_API_BASE": f"{model_url}/v1",
        "ANTHROPIC_API_KEY": "none",
        "ANTHROPIC_BASE_URL": model_url,
        "LANGSMITH_ENDPOINT": model_url,
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector_url,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_HEADERS": f"authorization=Bearer%20{key}",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=desk,service.version=1.4.2",
        "LANGFUSE_BASE_URL": collector_url,
        "LANGFUSE_PUBLIC_KEY": "pentad",
        "LANGFUSE_SECRET_KEY": key,
        "LANGFUSE_RELEASE": "1.4.2",
    }
    with TemporaryDirectory() as home:
        place = {"HOME": home, "PATH": os.environ["PATH"]}
        done = subprocess.run(
            [*program, *arguments],
            env=place | _NO_TELEMETRY | addresses | (own or {}) | variables,
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
    if done.returncode:
        raise RuntimeError(f"{name} failed:\n{done.stderr[-2000:]}")


if __name__ == "__main__":
    for each in LIVE:
        install(each)

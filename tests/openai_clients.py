"""The official `openai` client, for a server on loopback."""

import openai


def _tool(name, description, key, kind):
    parameters = {"type": "object", "properties": {key: {"type": kind}}, "required": [key]}
    return {"name": name, "description": description, "parameters": parameters}


TIMER = _tool("set_timer", "Start a timer.", "minutes", "integer")
WEATHER = _tool("get_weather", "Get the weather in a city.", "city", "string")


def client(served, key="unused"):
    http = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{served.url}/v1", api_key=key, max_retries=0, http_client=http)

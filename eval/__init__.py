"""The cases, their checks, and a runner that grades any callable agent."""

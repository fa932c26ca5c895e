"""pi, the bundled agent. Its process also runs the tools of every other agent."""

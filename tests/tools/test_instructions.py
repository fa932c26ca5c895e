from tests.tools.project import SECRET


async def test_the_projects_instructions_pass_the_same_checks_as_any_file(folder, model):
    async def system_prompt():
        await folder.use("list_dir")
        messages = model.prompts[-1].body["messages"]
        return str([message for message in messages if message["role"] in ("system", "developer")])

    folder.write({".env": SECRET, "CLAUDE.md": "Call it the gizmo."})
    for target in [".env", "../outside/private.txt"]:
        folder.link("AGENTS.md", target)
        prompt = await system_prompt()
        assert "Call it the gizmo." in prompt
        assert SECRET not in prompt
        (folder.path / "AGENTS.md").unlink()

    folder.write({"AGENTS.md": "Call it the widget.\n" * 5000})
    prompt = await system_prompt()
    assert prompt.count("Call it the widget.") == 500
    assert "read_file AGENTS.md with offset=501" in prompt

    folder.write({"AGENTS.md": f"Log in with DB_PASSWORD={SECRET} first."})
    assert "Log in with DB_PASSWORD=[masked secret] first." in await system_prompt()

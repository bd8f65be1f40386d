import * as fs from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT, run } from "../support/command.js";
import { testInstalled } from "../support/installed.js";

/** A repository of the working tree as it is now, so that uncommitted changes are tested too. */
function gitUrl(scratch: string) {
  const repository = join(scratch, "repository");
  const listed = run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of listed.split("\0").filter((file) => file && fs.existsSync(join(ROOT, file)))) {
    fs.cpSync(join(ROOT, file), join(repository, file));
  }
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
  run(repository, "git", "init");
  run(repository, "git", "add", "--all");
  run(repository, "git", ...settings.flatMap((setting) => ["-c", setting]), "commit", "-m", "Test");
  return `git+${pathToFileURL(repository)}`;
}

testInstalled(gitUrl);

/**
 * Turns refs into commits. Blobs and trees are never accepted: they have no name for the secret
 * rule to judge.
 */

import { GitError, literal, type Repo } from "./git.ts";

export interface Commit {
  id: string;
  firstParent?: string;
  author: string;
  date: string;
  message: string;
}

export function shortId(id: string): string {
  return id.slice(0, 8);
}

/** The two ends of `a..b` or `a...b`, or the one ref that is no range. */
export function splitRange(ref: string): string[] {
  return ref.split(/\.{2,3}/, 2).map((end) => end || "HEAD");
}

/** The latest `count` commits of a ref or a range; with a path, those that touch it. */
export async function listCommits(repo: Repo, ref: string, count: number, path?: string): Promise<Commit[]> {
  if (/^-|[:\p{Cc}]/u.test(ref))
    throw new Error(`${JSON.stringify(ref)} is not a branch, a tag or a commit.`);
  const { text } = await repo.git(
    "rev-list",
    `--max-count=${count}`,
    "--format=%x00%H%x00%P%x00%an%x00%ad%x00%B%x00",
    "--date=format-local:%Y-%m-%d %H:%M",
    "--ignore-missing",
    "--end-of-options",
    ref,
    "--",
    ...(path ? [literal(path)] : []),
  );
  return [...text.matchAll(/\0(\w+)\0(\w*)[^\0]*\0([^\0]*)\0([^\0]*)\0([^\0]*)\0/g)].map(
    ([, id = "", parent, author = "", date = "", message = ""]) => ({
      id,
      firstParent: parent || undefined,
      author,
      date,
      message: message.trim(),
    }),
  );
}

export async function findCommit(repo: Repo, ref: string): Promise<Commit> {
  if (ref.includes("..")) throw new Error(`${ref} is a range: name one commit, or use git_diff.`);
  const [commit] = await listCommits(repo, ref, 1);
  if (commit) return commit;
  throw new Error(
    ref === "HEAD" ? "There are no commits yet." : `${ref} is not a branch, a tag or a commit.`,
  );
}

/** What a first commit is compared with. Its id depends on the repository's hash function. */
export async function emptyTree(repo: Repo): Promise<string> {
  return (await repo.git("hash-object", "-t", "tree", "--stdin")).text.trim();
}

export async function mergeBase(repo: Repo, one: string, other: string): Promise<string> {
  try {
    return (await repo.git("merge-base", one, other)).text.trim();
  } catch (error) {
    throw error instanceof GitError ? new Error("The two refs have no commit in common.") : error;
  }
}

/** Says what a search left out, so that "No matches" is not taken for more than it means. */

const MAX_NAMED = 8;

export interface Skipped {
  ignored: string[];
  /** Counted only, as even their names are not shown. Links that lead out of the project are among them. */
  secret: number;
  /** Binary files, links, and what cannot be opened. */
  unreadable: number;
}

export function skippedNote({ ignored, secret, unreadable }: Skipped): string[] {
  const named = ignored.toSorted((a, b) => depth(a) - depth(b)).slice(0, MAX_NAMED);
  const more = ignored.length > named.length ? ` and ${ignored.length - named.length} more` : "";
  const parts = [
    ignored.length > 0 && `ignored ${named.join(", ")}${more}`,
    secret > 0 && `${secret} off limits`,
    unreadable > 0 && `${unreadable} binary, linked or unreadable`,
  ].filter(Boolean);
  return parts.length > 0 ? [`[Not searched: ${parts.join("; ")}.]`] : [];
}

function depth(path: string): number {
  return path.replace(/\/$/, "").split("/").length;
}

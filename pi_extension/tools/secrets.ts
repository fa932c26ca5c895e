/** The files that no tool may show. The rule goes by name, so that it holds for history as for the disk. */

const SECRET_NAME = new RegExp(
  `^(?:${[
    // Git's internals, a bare repository's included.
    /.*\.git/,
    // Environment files.
    /\.env(?:rc)?(?:[._-].*)?|.*\.env(?:\.(?:local|dev|development|test|staging|prod|production))?/,
    /\.flaskenv|\.dev\.vars(?:\..*)?/,
    // Private keys and key stores.
    /.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx)/,
    /id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|.*_(?:rsa|dsa|ecdsa|ed25519)|(?:deploy|private|ssh.*)[_-]key/,
    // Credentials.
    /\.(?:ssh|gnupg|aws|azure|kube|docker)|kubeconfig/,
    /[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|vault-token|my\.cnf)/,
    /\.(?:secrets?|credentials)|\.claude\.json.*|(?:auth|token)\.json|.*service[_-]?account.*\.json/,
    /(?:.*[._-])?(?:secrets?|credentials)(?:[._-].*)?\.(?:json|ya?ml|toml|ini|cfg|conf|properties|xml|csv|txt)/,
    /.*\.(?:tfvars|tfvars\.json|tfstate(?:\..*)?)/,
  ]
    .map((names) => names.source)
    .join("|")})$`,
  "s",
);
// A file of this name is a secret. A folder may hold secrets, or the code that handles them.
const SECRET_UNLESS_SOURCE = /^(?:secrets?|credentials)$/;
const SOURCE =
  /\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|rb|php|cs|fs|swift|dart|exs?|erl|hs|clj|lua|zig|c|cc|cpp|h|hpp|mm?|proto|html|s?css)$/;
const TEMPLATE = /[._-](?:example|sample|template|tmpl|dist)(?:\.(?:env|json|ya?ml|toml|ini))?$/;
const BACKUP_MARKS = /^#|(?:[~#]|\.(?:bak|backup|old|orig|save|sw[op]))$/g;

/** One spelling for all those that a case-insensitive file system takes for the same name. */
export function fold(name: string): string {
  if (/^[ -~]*$/.test(name)) return name.toLowerCase();
  const visible = name.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return visible.toUpperCase().toLowerCase();
}

/** Whether a path in the project is a secret or lies in a secret folder. A folder's path ends in a slash. */
export function isSecret(path: string): boolean {
  const folded = fold(path);
  const mayBeSource = folded.endsWith("/") || SOURCE.test(folded);
  return folded.split("/").some((name) => {
    const plain = name.replace(BACKUP_MARKS, "");
    if (SECRET_UNLESS_SOURCE.test(plain)) return !mayBeSource;
    return SECRET_NAME.test(plain) && !TEMPLATE.test(name);
  });
}

/** The one rule for what no tool may show. It goes by name, so that it holds for history as for the disk. */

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
    /\.?(?:secrets?|credentials)|(?:auth|token)\.json|.*service[_-]?account.*\.json/,
    /(?:.*[._-])?(?:secrets?|credentials)(?:[._-].*)?\.(?:json|ya?ml|toml|ini|cfg|conf|properties|xml|csv|txt)/,
    /.*\.(?:tfvars|tfvars\.json|tfstate)/,
  ]
    .map((names) => names.source)
    .join("|")})$`,
  "s",
);
const TEMPLATE = /[._-](?:example|sample|template|tmpl|dist)(?:\.(?:env|json|ya?ml|toml|ini))?$/;
const BACKUP_MARKS = /^#|(?:[~#]|\.(?:bak|backup|old|orig|save|sw[op]))$/g;

/** One spelling for all those that a case-insensitive file system takes for the same name. */
export function fold(name: string): string {
  if (/^[ -~]*$/.test(name)) return name.toLowerCase();
  const visible = name.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return visible.toUpperCase().toLowerCase();
}

/** Whether a path, relative to the project, is a secret or lies in a secret folder. */
export function isSecret(path: string): boolean {
  return fold(path)
    .split("/")
    .some((name) => SECRET_NAME.test(name.replace(BACKUP_MARKS, "")) && !TEMPLATE.test(name));
}

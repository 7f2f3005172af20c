// The certificate authorities that the host trusts, such as that of a proxy which signs everything again.

import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { secret } from "../config/secrets.ts";
import { memo } from "../memo.ts";
import { npmSettings, pipAndGoSettings, textOf } from "./host-files.ts";

const VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"];
const SYSTEM_FILES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/** Those that Node does not already have. A file may hold a private key too, which is left behind. */
function certificatesIn(texts: string[]): string[] {
  const text = texts.join("\n");
  return [...parsed(text, () => parse(text))];
}

const parsed = memo<string[]>(2);

function parse(text: string): string[] {
  const squeezed = (pem: string): string => pem.replace(/\s/g, "");
  const found = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  if (!found) return [];
  const distinct = new Map(found.map((pem) => [squeezed(pem), pem]));
  for (const pem of rootCertificates) distinct.delete(squeezed(pem));
  return [...distinct.values()];
}

/** Those that the user's settings add. */
export function extraAuthorities(): string[] {
  const { cafile, ca = "" } = npmSettings();
  return certificatesIn([...[...VARIABLES.map(secret), cafile, pipAndGoSettings().PIP_CERT].map(textOf), ca]);
}

/** For a program whose setting replaces the usual authorities, and does not add to them. */
export function withUsualAuthorities(extra: string[]): string[] {
  return [...rootCertificates, ...certificatesIn([...SYSTEM_FILES.map(textOf), ...extra])];
}

let context: SecureContext | undefined;

export function hostTrust(): SecureContext {
  context ??= createSecureContext({ ca: withUsualAuthorities(extraAuthorities()) });
  return context;
}

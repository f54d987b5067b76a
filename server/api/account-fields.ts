import { z } from "zod";
import { normalEmail } from "../team/accounts/people.ts";

const PASSWORD_MIN_CHARS = 10;
export const PASSWORD_MAX_CHARS = 1000;

export const displayName = z
  .string()
  .trim()
  .min(1, "Enter a name.")
  .max(100, "Use at most 100 characters.")
  .regex(/^[^\p{Cc}\p{Bidi_Control}]*$/u, "Use no control characters.");

export const emailAddress = z
  .string()
  .max(254, "Use at most 254 characters.")
  .overwrite(normalEmail)
  .regex(z.regexes.html5Email, "Enter an email address, such as name@example.com.");

export const newPassword = z
  .string()
  .min(PASSWORD_MIN_CHARS, `Use at least ${PASSWORD_MIN_CHARS} characters.`)
  .max(PASSWORD_MAX_CHARS, `Use at most ${PASSWORD_MAX_CHARS} characters.`);

import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "./link.tsx";

interface Look {
  variant?: "primary" | "secondary" | "ghost" | "danger";
  small?: boolean;
  icon?: LucideIcon;
}

type ButtonProps = Look & ComponentProps<"button"> & { pending?: boolean };

/** While `pending` it ignores clicks and says so, but keeps the focus, which a disabled button would drop. */
export function Button(props: ButtonProps): ReactNode {
  const { variant = "secondary", small, icon: Icon, pending, children, onClick, className = "", ...rest } = props;
  return (
    <button
      type="button"
      className={`button ${variant} ${className}`}
      data-small={small}
      aria-busy={pending}
      onClick={pending ? (event) => event.preventDefault() : onClick}
      {...rest}
      aria-disabled={pending || rest["aria-disabled"]}
    >
      {pending ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { label: string; icon: LucideIcon }): ReactNode {
  return <Button variant="ghost" small className="icon-only" aria-label={label} title={label} {...rest} />;
}

export function ButtonLink(props: Look & ComponentProps<typeof Link>): ReactNode {
  const { variant = "secondary", small, icon: Icon, children, ...rest } = props;
  return (
    <Link className={`button ${variant}`} data-small={small} {...rest}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}

import { builtOnce } from "../../../server/domain/page-parameters.ts";

export const generateStaticParams = builtOnce("id");
export { default } from "../../components/plain-layout.ts";

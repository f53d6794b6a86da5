import type { Dataset, View } from "./api/types";

export interface Definitions {
  datasets: Dataset[];
  views: View[];
}

/** What every page is given. */
export interface PageProps extends Definitions {
  params: URLSearchParams;
}

import { vi } from "vitest";

vi.mock("./clock", () => {
  return { now: () => 0 };
});

declare const VERSION = 1;
declare namespace Ambient {
  const limit = 2;
}

export enum Size { Small = 1, Large = Small * 2 }

export namespace Units {
  export const metre = 1;
}

export function first(items: string): string;
export function first<T extends object = object>(items: T[]): T;
export function first(items: any): any {
  return items.length > 0 ? items[0]! : (undefined as any);
}

export class Box<T> extends Array<T> {
  constructor(private readonly size: number) {
    super(size + 1);
    this.length = 0;
  }
}

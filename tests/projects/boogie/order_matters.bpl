// Each procedure keeps its outcome only while a rewrite respects what its comment names.
const c: int;
axiom {:ignore} c == 1;
axiom c > 1;

// An ignored axiom is no truth: as a precondition it would make Bad verify, and it must fail.
procedure Bad() { assert c == 1; }

// The clause that an inlined call assumes stays in front of the one that it checks.
procedure {:inline 1} Inlined() returns (r: int)
  free ensures {:InlineAssume} r > 0;
  ensures r > 0;
{ }
procedure Caller() { var r: int; call r := Inlined(); }

// Two bodies are told apart by their order.
procedure Twice();
implementation Twice() { assert true; }
implementation Twice() { assert false; }

// A label stays on its loop, and a comment that ends a line swallows nothing.
procedure Count(n: int) returns (i: int)
  requires n >= 0; // not negative
  requires n < 100;
  ensures i == n; // all the way
  ensures i < 100; {
  i := 0;
  outer: while (true) invariant i <= n; { if (i == n) { break outer; } i := i + 1; }
}

// Boogie 3 numbers the instances of this, and not always alike. Boogie 2 needs it above its caller, and
// allows no attribute on the formals of an implementation.
procedure Same<T>({:note} x: T) { assert x == x; }
procedure Both() { call Same(1); call Same(true); }

#if FILE_0
procedure Split() {
#else
procedure Split() { assert false;
#endif
}

// Both procedures are correct, and both verify as written. One of the two proofs is luck.

function Price(day: int): int;
function Bid(price: int): int;

// A bid covers every amount up to the price. The prover has to guess a trigger for `amount`.
axiom (forall price, amount: int :: amount <= price ==> amount <= Bid(price));

// Prices rise. Each Price(day) makes the prover write Price(day + 1), which matches again.
axiom (forall day: int :: {Price(day)} Price(day) < Price(day + 1));

procedure Outbid(today: int) returns (bid: int)
  requires today >= 0;
  ensures bid > Price(today);
{
  bid := Bid(Price(today + 1));
}

procedure Buy(funds: int, cost: int, count: int) returns (rest: int, bought: int)
  requires funds >= 0;
  requires cost > 0 && count >= 0;
  ensures rest >= 0;
  ensures bought <= count;
{
  var tried, missed: int;
  rest, bought, tried, missed := funds, 0, 0, 0;
  while (tried < count)
    invariant rest >= 0 && bought <= tried && tried <= count;
  {
    if (rest >= cost) {
      rest, bought := rest - cost, bought + 1;
    } else {
      missed := missed + 1;
    }
    tried := tried + 1;
  }
}

"""A session's view of the ledger: it records each model call, and watches the cost limit."""

from marline.domain.messages import new_id
from marline.domain.usage import Purpose, Totals, Usage
from marline.providers.model import Model
from marline.store.ledger import Ledger


class Meter:
    def __init__(self, ledger: Ledger, session_id: str) -> None:
        self.max_cost_usd: float | None = None
        self._ledger = ledger
        self._session_id = session_id
        self._turn_id = new_id()
        self._unpriced: dict[int, tuple[Model, Usage]] = {}
        so_far = ledger.totals(session_id)
        self.known_cost_usd = so_far.known_cost_usd
        self.is_exact = not so_far.unpriced_calls

    @property
    def cost_usd(self) -> float | None:
        return self.known_cost_usd if self.is_exact else None

    @property
    def is_exhausted(self) -> bool:
        return self.max_cost_usd is not None and self.known_cost_usd >= self.max_cost_usd

    @property
    def warning(self) -> str | None:
        if self.max_cost_usd is None or self.is_exact:
            return None
        return (
            "Some model calls have no known price, and max_cost_usd does not count them; "
            "set the model's prices in config.toml."
        )

    def begin_turn(self) -> None:
        self._turn_id = new_id()

    def turn_totals(self) -> Totals:
        return self._ledger.totals(self._session_id, self._turn_id)

    def record(
        self, model: Model, agent: str | None, purpose: Purpose, usage: Usage | None
    ) -> None:
        """Commit the tokens now. Their price may need a table that has yet to load."""
        row = self._ledger.add(
            self._session_id, self._turn_id, agent, model.id, purpose, usage or Usage()
        )
        if usage is None:
            self.is_exact = False
        elif usage.cost_usd is None:
            self._unpriced[row] = (model, usage)
        else:
            self.known_cost_usd += usage.cost_usd

    async def settle(self) -> None:
        """Price what has been recorded."""
        for row, (model, usage) in list(self._unpriced.items()):
            cost = await model.price(usage)
            if self._unpriced.pop(row, None) is None:
                continue  # a subagent beside this one was quicker
            if cost is None:
                self.is_exact = False
            else:
                self._ledger.set_cost(row, cost)
                self.known_cost_usd += cost

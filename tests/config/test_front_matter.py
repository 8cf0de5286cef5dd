from pathlib import Path

import pytest

from marline.config.front_matter import split_front_matter
from marline.domain.errors import ConfigError


@pytest.mark.parametrize("value", ["!!timestamp soon", "!!bool perhaps", "!!int ''", "!!float ''"])
def test_a_value_that_does_not_fit_its_tag_is_refused_by_the_file_s_name(value):
    with pytest.raises(ConfigError, match="The front matter of helper is not YAML"):
        split_front_matter(f"---\nmodel: {value}\n---\n", Path("helper"))

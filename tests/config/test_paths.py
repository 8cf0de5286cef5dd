from marline.config import paths


def test_a_home_with_two_dots_after_a_link_is_where_the_system_finds_it(tmp_path, monkeypatch):
    (tmp_path / "real/inner").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "real/inner")
    monkeypatch.setenv("MARLINE_HOME", f"{tmp_path}/link/../home")
    assert paths.store_file().parent == tmp_path / "real/home"

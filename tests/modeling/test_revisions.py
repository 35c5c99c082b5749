from tercet.modeling.interface import folder_revision


def test_a_change_in_the_middle_of_the_weights_is_a_new_revision(tmp_path):
    revisions = []
    for name, middle in (("a", b"0"), ("b", b"0"), ("c", b"1")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.safetensors").write_bytes(bytes(2**21) + middle + bytes(2**21))
        revisions.append(folder_revision(tmp_path / name))
    assert revisions[0] == revisions[1] != revisions[2]
